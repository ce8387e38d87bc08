"""The one model of noisy answers, in numbers alone. Labels belong to the layers above."""
