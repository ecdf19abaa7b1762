"""Charts, drawn once as SVG for both the page and the report."""
