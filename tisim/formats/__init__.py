"""Reading tables and arrays, for traces and measured links alike."""
