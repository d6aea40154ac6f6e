"""What a picture shows before it is read: its components, the size of its type, its orientation and its lines."""
