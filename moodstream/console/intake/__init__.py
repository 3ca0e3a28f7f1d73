"""POST /writings: a platform's messages onto the writings topic."""
