"""What was said on the wire: HAR entries, and the model calls read from them."""
