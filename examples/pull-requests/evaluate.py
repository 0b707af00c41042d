"""Run a program in ExecuTorch's runtime, and print its accuracy on the held-out digits."""

import sys
from pathlib import Path

import digits
from executorch.runtime import Runtime


def main(program: Path) -> None:
    loaded = Runtime.get().load_program(program)
    forward = loaded.load_method("forward")
    images, labels = digits.load(held_out=True)
    answers = [int(forward.execute([image])[0].argmax()) for image in images.split(1)]
    right = sum(answer == label for answer, label in zip(answers, labels.tolist(), strict=True))
    print(f"accuracy={right / len(labels):.4f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
