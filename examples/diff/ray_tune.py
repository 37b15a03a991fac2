"""A Ray Tune search, with reused actors and early stopping, in which only one side is seeded.

    samebits record -o a.trace -- python ray_tune.py --seed driver
    samebits record -o b.trace -- python ray_tune.py --seed driver
    samebits diff a.trace b.trace     # state, unseeded, naming the trial

With `--seed trial` it names the driver, and with `--seed driver trial` the runs are identical.
--keras trains with Keras instead of PyTorch. The Ray that this starts talks only to loopback.
"""

import argparse
import os
import secrets
import tempfile

import numpy as np

POINTS = np.linspace(-1, 1, 64, dtype="float32").reshape(16, 4)
TARGETS = POINTS[:, :1] * 3
EPOCHS = 4


def torch_trial(config):
    import torch
    from ray import tune

    if config["seeded"]:
        torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.Dropout(0.1), torch.nn.Linear(8, 1))
    optimizer = torch.optim.Adam(model.parameters(), lr=config["lr"])
    for _ in range(EPOCHS):
        for inputs, targets in zip(torch.tensor(POINTS).split(8), torch.tensor(TARGETS).split(8)):
            optimizer.zero_grad()
            loss = torch.nn.functional.mse_loss(model(inputs), targets)
            loss.backward()
            optimizer.step()
        tune.report({"loss": loss.item()})


def keras_trial(config):
    import keras
    from ray import tune

    if config["seeded"]:
        keras.utils.set_random_seed(0)
    layers = keras.layers
    model = keras.Sequential([layers.Dense(8), layers.Dropout(0.1), layers.Dense(1)])
    model.compile(keras.optimizers.Adam(config["lr"]), "mse")
    report = keras.callbacks.LambdaCallback(on_epoch_end=lambda _, logs: tune.report(logs))
    model.fit(POINTS, TARGETS, 8, EPOCHS, verbose=0, callbacks=[report], shuffle=False)


def start_ray_on_loopback(folder):
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on Linux too: seek no outer address
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
    os.environ.setdefault("RAY_raylet_start_wait_time_s", "120")
    import ray
    from ray._private.node import Node

    # Even with the dashboard off, that server asks the cloud providers' metadata addresses.
    Node.start_api_server = lambda *_, **__: None
    ray.init(
        "local",
        include_dashboard=False,
        num_cpus=1,
        num_gpus=0,
        resources={"TPU": 0},  # on finding one, Ray would ask the cloud about it
        object_store_memory=100_000_000,
        _temp_dir=folder,
    )


def search(options, folder):
    from ray import tune

    if "driver" in options.seed:
        np.random.seed(0)
    stopping = tune.schedulers.ASHAScheduler(max_t=EPOCHS, reduction_factor=2)
    tuner = tune.Tuner(
        keras_trial if options.keras else torch_trial,
        param_space={"lr": tune.loguniform(1e-3, 1e-1), "seeded": "trial" in options.seed},
        tune_config=tune.TuneConfig(
            metric="loss", mode="min", num_samples=3, scheduler=stopping, reuse_actors=True
        ),
        run_config=tune.RunConfig(storage_path=folder, verbose=0),
    )
    results = tuner.fit()
    if results.errors:
        raise SystemExit(f"a trial failed: {results.errors[0]}")
    print("best:", results.get_best_result().config)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", nargs="*", choices=["driver", "trial"], default=[])
    parser.add_argument("--keras", action="store_true")
    options = parser.parse_args()
    # A short name, since Ray's sockets go there.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        start_ray_on_loopback(folder)
        import ray

        try:
            search(options, folder)
        finally:
            ray.shutdown()
