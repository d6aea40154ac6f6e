"""A searchable PDF: the original pages, with invisible text where they had none."""
