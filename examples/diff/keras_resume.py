"""A Keras run with a warm-up is resumed without its slots, its iteration count or dropout's seed.

    samebits record -o whole.trace -- python keras_resume.py
    samebits record -o resumed.trace -- python keras_resume.py --resume --lose slots count seed
    samebits diff whole.trace resumed.trace       # state: optimizer-state, schedule, rng-state

Without --lose the two are identical. --loop picks `model.fit` or a loop in a `tf.function`.
"""

import argparse

import keras
import numpy as np
import tensorflow as tf

BATCH, STEPS, CHECKPOINT_STEP = 16, 12, 6

parser = argparse.ArgumentParser()
parser.add_argument("--resume", action="store_true")
parser.add_argument("--lose", nargs="+", choices=["slots", "count", "seed"], default=[])
parser.add_argument("--loop", choices=["fit", "function"], default="fit")
arguments = parser.parse_args()


class WarmUp(keras.optimizers.schedules.LearningRateSchedule):
    def __call__(self, step):
        return 0.01 * tf.minimum(tf.cast(step + 1, "float32") / 10, 1.0)


keras.utils.set_random_seed(0)
inputs = np.random.normal(size=(STEPS * BATCH, 8)).astype("float32")
targets = np.sin(inputs.sum(axis=1, keepdims=True))
dropout = keras.layers.Dropout(0.25)
model = keras.Sequential(
    [keras.Input((8,)), keras.layers.Dense(32, "tanh"), dropout, keras.layers.Dense(1)]
)
optimizer = keras.optimizers.Adam(WarmUp())
optimizer.build(model.trainable_variables)
model.compile(optimizer, "mse")

state = {
    "weights": model.weights,
    "slots": [variable for variable in optimizer.variables if variable is not optimizer.iterations],
    "count": [optimizer.iterations],
    "seed": [dropout.seed_generator.state],  # Keras's own checkpoints leave this out
}


@tf.function
def train_step(x, y):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(model(x, training=True) - y))
    gradients = tape.gradient(loss, model.trainable_variables)
    optimizer.apply_gradients(zip(gradients, model.trainable_variables))


def train(first, last):
    x, y = (values[first * BATCH : last * BATCH] for values in (inputs, targets))
    if arguments.loop == "fit":
        model.fit(x, y, batch_size=BATCH, shuffle=False, verbose=0)
    else:
        for batch in tf.data.Dataset.from_tensor_slices((x, y)).batch(BATCH):
            train_step(*batch)


if arguments.resume:
    for part, variables in state.items():
        if part not in arguments.lose:
            for variable, value in zip(variables, np.load(f"{part}.npz").values()):
                variable.assign(value)
else:
    train(0, CHECKPOINT_STEP)
    for part, variables in state.items():
        np.savez(f"{part}.npz", *[variable.numpy() for variable in variables])
train(CHECKPOINT_STEP, STEPS)
