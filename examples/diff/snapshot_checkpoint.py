"""A loop with no optimizer object resumes from a tf.train.Checkpoint that leaves something out.

    samebits record -o whole.trace -- python snapshot_checkpoint.py
    samebits record -o resumed.trace -- python snapshot_checkpoint.py --resume --lose momentum
    samebits diff whole.trace resumed.trace       # state: optimizer-state

--lose global_step gives `schedule`, and --lose rng `rng-state`. With neither, they are identical.
"""

import argparse

import tensorflow as tf

import samebits

BATCH, STEPS, CHECKPOINT_STEP = 16, 12, 6

parser = argparse.ArgumentParser()
parser.add_argument("--resume", action="store_true")
parser.add_argument("--lose", nargs="+", choices=["momentum", "global_step", "rng"], default=[])
arguments = parser.parse_args()

inputs = tf.random.stateless_normal((STEPS, BATCH, 8), seed=(1, 0))
targets = tf.sin(tf.reduce_sum(inputs, axis=2, keepdims=True))
weights = tf.Variable(tf.random.stateless_normal((8, 1), seed=(2, 0)))
momentum = tf.Variable(tf.zeros_like(weights), trainable=False)
global_step = tf.Variable(0, dtype=tf.int64, trainable=False)
rng = tf.random.Generator.from_seed(3)
state = {"weights": weights, "momentum": momentum, "global_step": global_step, "rng": rng}
checkpoint = tf.train.Checkpoint(**state)


@tf.function
def train_step(x, y):
    kept = tf.cast(rng.uniform(x.shape) > 0.25, "float32")
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square((x * kept) @ weights - y))
    lr = 0.05 * tf.minimum(tf.cast(global_step + 1, "float32") / 10, 1.0)
    momentum.assign(0.9 * momentum + tape.gradient(loss, weights))
    weights.assign_sub(lr * momentum)
    global_step.assign_add(1)
    samebits.snapshot(global_step, checkpoint=checkpoint, lr=lr, batch=(x, y), loss=loss)


if arguments.resume:
    loaded = {name: value for name, value in state.items() if name not in arguments.lose}
    tf.train.Checkpoint(**loaded).read("checkpoint").expect_partial()
for step in range(CHECKPOINT_STEP if arguments.resume else 0, STEPS):
    train_step(inputs[step], targets[step])
    if step + 1 == CHECKPOINT_STEP:
        checkpoint.write("checkpoint")
