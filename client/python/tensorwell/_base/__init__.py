"""What every layer uses: the API's messages, dtypes, arrays as bytes, and indices."""
