"""What is where on a page, and in what order: columns, tables, figures, listings and margins."""
