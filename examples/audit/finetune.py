"""Fine-tunes a real pretrained model for a few steps, and prints a hash of where it ends.

    samebits audit -- python finetune.py distilgpt2    (needs transformers)
    samebits audit -- python finetune.py resnet18      (needs timm)

It knows nothing of samebits. The weights are downloaded on first use.
"""

import argparse
import hashlib

import torch
import torch.nn.functional as F

SENTENCES = [
    "Two machines trained one model with one seed, and by the evening their losses had parted.",
    "Nobody could say whether rounding or a fault had done it.",
]


def distilgpt2(device):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name = "distilbert/distilgpt2"
    model, tokenizer = (
        AutoModelForCausalLM.from_pretrained(name),
        AutoTokenizer.from_pretrained(name),
    )
    tokenizer.pad_token = tokenizer.eos_token
    batch = tokenizer(SENTENCES, padding=True, return_tensors="pt").to(device)
    labels = batch.input_ids.masked_fill(batch.attention_mask == 0, -100)
    return model, lambda: model(**batch, labels=labels).loss


def resnet18(device):
    import timm

    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=10)

    def loss():
        # Smooth blotches stand in for photographs.
        images = F.interpolate(torch.randn(4, 3, 14, 14), size=224, mode="bilinear")
        return F.cross_entropy(model(images.to(device)), torch.randint(10, (4,)).to(device))

    return model, loss


def main():
    models = {make.__name__: make for make in (distilgpt2, resnet18)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", choices=models)
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--autocast", action="store_true", help="in bfloat16")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()

    torch.manual_seed(0)
    model, batch_loss = models[options.model](options.device)
    optimizer = torch.optim.AdamW(model.to(options.device).train().parameters(), lr=5e-5)
    for step in range(1, options.steps + 1):
        with torch.autocast(
            torch.device(options.device).type, torch.bfloat16, enabled=options.autocast
        ):
            loss = batch_loss()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        print(f"step {step}: loss {loss.item():.6f}")

    ending = hashlib.sha256()
    for tensor in (*model.state_dict().values(), torch.get_rng_state()):
        ending.update(tensor.cpu().numpy().tobytes())
    print("weights and generator:", ending.hexdigest())


if __name__ == "__main__":
    main()
