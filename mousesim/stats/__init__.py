"""Statistics for any task or network: tables in, tables out."""
