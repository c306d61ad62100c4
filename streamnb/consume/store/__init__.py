"""What a consumer keeps on disk."""
