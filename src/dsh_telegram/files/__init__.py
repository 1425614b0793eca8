"""Files on their way in and out, and speech to text. Each takes a folder, and returns a result."""
