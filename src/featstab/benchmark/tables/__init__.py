"""The result tables: their schemas, the manifest, and their files."""
