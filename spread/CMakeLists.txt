# Reruns with last-bit nudges.
