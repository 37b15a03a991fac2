"""Records TensorFlow's and Keras's state at each optimizer step. docs/keras.md says how.

Tracing a tf.function runs the hooks once. What they leave in the graph runs at every step.
"""
