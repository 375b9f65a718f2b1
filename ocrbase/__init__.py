"""What detection and recognition share: plane geometry, gray conversion and model folders."""
