"""What the manual of a release told users to copy, unchanged."""
