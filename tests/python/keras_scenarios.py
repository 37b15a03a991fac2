"""Pairs of TensorFlow runs: `python keras_scenarios.py a|b NAME` runs one side of one.

Side a saves any checkpoint that side b resumes from. Each leaves a digest of what it computed.
"""

import hashlib
import pickle
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers, optimizers

import samebits

IS_B = sys.argv[1] == "b"
BATCH, STEPS, HALF = 8, 8, 4
rng = np.random.default_rng(0)
X = rng.normal(size=(STEPS * BATCH, 6)).astype("float32")
Y = np.sin(X.sum(axis=1, keepdims=True))


def network(*middle, seed=0):
    if seed is not None:
        keras.utils.set_random_seed(seed)
    hidden = [layers.Dense(16, "tanh"), *(make() for make in middle)]
    return keras.Sequential([keras.Input((6,)), *hidden, layers.Dense(1)])


def dropout():
    return layers.Dropout(0.3)


def cosine():
    return optimizers.schedules.CosineDecay(1e-3, 10, warmup_target=1e-2, warmup_steps=6)


def rows(first, last):
    return X[first * BATCH : last * BATCH], Y[first * BATCH : last * BATCH]


def fit(model, first=0, last=STEPS):
    history = model.fit(*rows(first, last), batch_size=BATCH, shuffle=False, verbose=0).history
    return [*model.get_weights(), history["loss"]]


def stepper(model, optimizer, noise=False):
    def step(x, y):
        with tf.GradientTape() as tape:
            x = tf.nn.dropout(x, 0.3) if noise else x
            loss = keras.losses.MeanSquaredError()(y, model(x, training=True))
        optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
        return loss

    return step


def loop(step):
    return lambda first, last: [step(*rows(at, at + 1)) for at in range(first, last)]


def resumed(variables, train, lost=()):
    file = Path("checkpoint.pickle")
    if IS_B:
        for variable, value in zip(variables, pickle.loads(file.read_bytes())):
            if not any(variable is one for one in lost):
                variable.assign(value)
    else:
        train(0, HALF)
        file.write_bytes(pickle.dumps([variable.numpy() for variable in variables]))
    return [*train(HALF, STEPS), *(variable.numpy() for variable in variables)]


def resumed_fit(model, optimizer, lose=lambda: (), **options):
    model.compile(optimizer, "mse", **options)
    model.optimizer.build(model.trainable_weights)
    variables = model.variables + model.optimizer.variables
    return resumed(variables, lambda *span: fit(model, *span), lose())


def resumed_loop(wrap, lose):
    model, optimizer = network(dropout), optimizers.Adam(cosine())
    optimizer.build(model.trainable_weights)
    parts = {
        "slots": optimizer.variables[1:],
        "count": [optimizer.iterations],
        "seed": model.layers[1].variables,
    }
    train = loop(wrap(stepper(model, optimizer)))
    return resumed(model.variables + optimizer.variables, train, parts.get(lose, ()))


def fit_loses_slots():
    adam = optimizers.Adam(cosine())
    return resumed_fit(network(dropout), adam, lambda: adam.variables[1:])


def fit_loses_count():
    adam = optimizers.AdamW(cosine(), amsgrad=True, clipnorm=0.1)
    return resumed_fit(network(dropout), adam, lambda: [adam.iterations])


def saved_model_loses_seed():
    if IS_B:
        keras.utils.set_random_seed(0)
        return fit(keras.models.load_model("model.keras"), HALF)
    model = network(dropout)
    model.compile("adam", "mse")
    fit(model, 0, HALF)
    model.save("model.keras")
    return fit(model, HALF)


def function_loses_slots():
    return resumed_loop(tf.function, "slots")


def function_loses_count():
    return resumed_loop(tf.function, "count")


def eager_loses_seed():
    return resumed_loop(lambda step: step, "seed")


def loses_statistics():
    model = network(layers.BatchNormalization)
    return resumed_fit(model, optimizers.RMSprop(), lambda: model.non_trainable_weights)


def xla_loses_slots():
    nadam = optimizers.Nadam(cosine())
    options = {"jit_compile": True, "steps_per_execution": 2}
    return resumed_fit(network(dropout), nadam, lambda: nadam.variables[1:], **options)


def loses_loss_scale():
    keras.mixed_precision.set_global_policy("mixed_float16")
    scaled = optimizers.LossScaleOptimizer(optimizers.Adam(), 2.0**17, dynamic_growth_steps=3)
    return resumed_fit(network(), scaled, lambda: [scaled.dynamic_scale])


def loses_a_count_that_nothing_reads():
    sgd = optimizers.SGD(0.1, momentum=0.9)
    return resumed_fit(network(), sgd, lambda: [sgd.iterations])


def loses_the_global_seed():
    model, sgd = network(), optimizers.SGD()
    train = loop(tf.function(stepper(model, sgd, noise=True)))
    return resumed(model.variables + sgd.variables, train)


def numbers_its_layers_otherwise():
    if IS_B:
        network(dropout, layers.BatchNormalization)
    adam = optimizers.Adam(gradient_accumulation_steps=2, use_ema=True)
    return resumed_fit(network(dropout, layers.BatchNormalization), adam)


def takes_several_steps_at_once():
    model = network(dropout, layers.BatchNormalization)
    model.compile("adam", "mse", steps_per_execution=3 if IS_B else 1)
    return fit(model)


def loops_within_a_function():
    model = network(dropout)
    step = tf.function(stepper(model, optimizers.Adam()))
    data = tf.data.Dataset.from_tensor_slices((X, Y)).batch(BATCH)

    def epoch():
        for x, y in data:
            step(x, y)

    (tf.function(epoch) if IS_B else epoch)()
    return model.get_weights()


def trains_on_other_labels():
    model = network()
    model.compile("sgd", "mse")
    return loop(lambda x, y: model.train_on_batch(x, -y if IS_B else y))(0, STEPS)


def is_never_seeded():
    model = network(dropout, seed=None)
    model.compile("sgd", "mse")
    fit(model)
    return []


def shuffles_by_another_seed():
    model = network()
    model.compile("sgd", "mse")
    tf.random.set_seed(int(IS_B))
    data = tf.data.Dataset.from_tensor_slices((X, Y)).shuffle(len(X)).batch(BATCH)
    model.fit(data, shuffle=False, verbose=0)
    return model.get_weights()


def second_optimizer_loses_slots():
    maker, critic = network(dropout), keras.Sequential([keras.Input((1,)), layers.Dense(3)])
    pairs = [(critic, optimizers.Adam()), (maker, optimizers.Adam(0.01))]
    for model, optimizer in pairs:
        optimizer.build(model.trainable_weights)

    @tf.function
    def step(x, y):
        for sign, (model, optimizer) in zip((1, -1), pairs):
            with tf.GradientTape() as tape:
                loss = sign * tf.reduce_mean(tf.tanh(critic(maker(x, training=True)) - critic(y)))
            optimizer.apply(tape.gradient(loss, model.trainable_weights))
        return loss

    variables = [variable for pair in pairs for one in pair for variable in one.variables]
    return resumed(variables, loop(step), pairs[1][1].variables[2:])


def v1_optimizer_loses_slots():
    weights, count = tf.Variable(X[:6, :1]), tf.Variable(0)
    optimizer = tf.compat.v1.train.MomentumOptimizer(0.05, 0.9)
    optimizer._create_slots([weights])

    @tf.function
    def step(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((x @ weights - y) ** 2)
        optimizer.apply_gradients([(tape.gradient(loss, weights), weights)], count)
        return loss

    variables = [weights, count, *optimizer.variables()]
    return resumed(variables, loop(step), optimizer.variables())


def adam_with(change, optimizer=optimizers.AdamW):
    """Side b's update is changed within Keras's own class, as another build's might be."""
    model = network()
    model.compile(optimizer(0.01), "mse")
    sound = optimizers.Adam.assign_sub
    if IS_B:
        optimizers.Adam.assign_sub = lambda self, weights, step: sound(self, weights, change(step))
    return fit(model)


def adam_rounds_otherwise():
    return adam_with(lambda step: tf.math.nextafter(step, 2 * step))


def adam_is_faulty():
    return adam_with(lambda step: step * 1.002)


def subclass_of_adam_differs():
    return adam_with(lambda step: step * 1.002, type("Own", (optimizers.Adam,), {}))


def uses_other_threads():
    tf.config.threading.set_intra_op_parallelism_threads(4 if IS_B else 1)
    keras.utils.set_random_seed(0)
    x = np.random.normal(size=(60_000, 8)).astype("float32")
    model = keras.Sequential([layers.Dense(8, "tanh"), dropout(), layers.Dense(1)])
    model.compile("adam", "mse")
    model.fit(x, x[:, :1], batch_size=30_000, verbose=0)
    return model.get_weights()


def gradients_round_otherwise():
    model = network(dropout)
    square = (lambda error: (error * 3) * (error / 3)) if IS_B else tf.square
    model.compile("adam", lambda y, guess: square(guess - y))
    return fit(model)


def folds_constants():
    """Grappler joins the two factors of this update, unless something else reads the gradient."""
    weights, optimizer = tf.Variable(X), optimizers.SGD(lambda: 0.013)
    step = tf.function(lambda: optimizer.apply([weights * 0.37], [weights]))
    for _ in range(STEPS):
        step()
    return [weights.numpy()]


def snapshots_beside_an_optimizer():
    model, optimizer = network(dropout), optimizers.Adam()
    step = tf.function(stepper(model, optimizer))
    checkpoint = tf.train.Checkpoint(model=model, optimizer=optimizer)
    for at in range(STEPS):
        samebits.snapshot(at, everything=checkpoint)
        step(*rows(at, at + 1))
    return model.get_weights()


def session_loses_slots():
    v1 = tf.compat.v1
    v1.disable_eager_execution()
    x, y = v1.placeholder("float32"), v1.placeholder("float32")
    weights, count = tf.Variable(X[:6, :1]), v1.train.get_or_create_global_step()
    rate, loss = (
        v1.train.exponential_decay(0.05, count, 4, 0.5),
        tf.reduce_mean((x @ weights - y) ** 2),
    )
    optimizer = v1.train.AdamOptimizer(rate)
    train = optimizer.minimize(loss, count)
    with v1.Session() as session:
        session.run(v1.global_variables_initializer())
        if IS_B:
            v1.train.Saver([weights, count]).restore(session, "./session")
        for at in range(session.run(count), STEPS):
            batch = rows(at, at + 1)
            _, lr = session.run([train, rate], dict(zip((x, y), batch)))
            samebits.snapshot(count, w=session.run(weights), adam=optimizer, lr=lr, batch=batch)
            if at + 1 == HALF:
                v1.train.Saver().save(session, "./session")
        return [session.run(weights)]


results = b"".join(np.asarray(one).tobytes() for one in globals()[sys.argv[2]]())
Path(f"{sys.argv[1]}.digest").write_text(hashlib.sha256(results).hexdigest())
