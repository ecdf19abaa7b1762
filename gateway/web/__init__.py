"""What people look at: the site page, the terminal view and the printed report."""
