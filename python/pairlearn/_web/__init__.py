"""A study in the browser. Only `app` and `serving` need the `web` extra."""
