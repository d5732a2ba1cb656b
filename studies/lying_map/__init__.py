"""The Lying Map: five fixed policies look for a vault with a map that may be wrong."""
