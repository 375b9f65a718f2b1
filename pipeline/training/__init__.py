"""Text synthesis, training loops and export. Only this package imports torch."""
