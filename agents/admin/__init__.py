"""What operators do to a running stream: see its status, and show, rearm or erase a subject."""
