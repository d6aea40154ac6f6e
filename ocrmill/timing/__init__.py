"""Where the time went: spans, batch records, statistics and logs."""
