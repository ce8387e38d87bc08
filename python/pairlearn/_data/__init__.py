"""What users compare, and what they answered."""
