"""The console's pages, which are rendered on the server."""
