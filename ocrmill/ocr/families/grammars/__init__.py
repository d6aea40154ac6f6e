"""The few grammars in which models answer. Each turns a reply into blocks, and loses no word of it."""
