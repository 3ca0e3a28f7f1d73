"""What people read: terminal tables, pages and reports."""
