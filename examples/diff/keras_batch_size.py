"""A Keras checkpoint moves to a batch ten times as large, and keeps its iteration count.

    samebits record -o small.trace -- python keras_batch_size.py
    samebits record -o large.trace -- python keras_batch_size.py --resume
    samebits diff small.trace large.trace         # state: schedule

501 steps of 10 are 5,010 samples, so the run should go on at step 50, not 501. With --fixed it
does, and the two differ only in `data`.
"""

import argparse

import keras
import numpy as np
import tensorflow as tf

parser = argparse.ArgumentParser()
parser.add_argument("--resume", action="store_true")
parser.add_argument("--fixed", action="store_true")
arguments = parser.parse_args()
batch_size, steps = (100, 5) if arguments.resume else (10, 501)


class DecayBySamples(keras.optimizers.schedules.LearningRateSchedule):
    def __call__(self, step):
        return 0.01 * 0.5 ** (tf.cast(step * batch_size, "float32") / 5000)


keras.utils.set_random_seed(0)
inputs = np.random.normal(size=(6000, 8)).astype("float32")
targets = np.sin(inputs.sum(axis=1, keepdims=True))
model = keras.Sequential([keras.Input((8,)), keras.layers.Dense(16, "tanh"), keras.layers.Dense(1)])
optimizer = keras.optimizers.SGD(DecayBySamples(), momentum=0.9)
optimizer.build(model.trainable_variables)
model.compile(optimizer, "mse")
samples = tf.Variable(0)
checkpoint = tf.train.Checkpoint(model=model, optimizer=optimizer, samples=samples)

if arguments.resume:
    checkpoint.read("checkpoint").assert_consumed()
    if arguments.fixed:
        optimizer.iterations.assign(samples // batch_size)
rows = slice(int(samples) // batch_size * batch_size, None)
model.fit(inputs[rows], targets[rows], batch_size, steps_per_epoch=steps, shuffle=False, verbose=0)
if not arguments.resume:
    samples.assign(steps * batch_size)
    checkpoint.write("checkpoint")
