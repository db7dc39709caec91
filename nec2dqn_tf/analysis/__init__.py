"""Figures and tables from run folders. Nothing here imports TensorFlow."""
