"""Find objects in NV12 frames from the standard input, with a detector that has SSD's outputs.

ffmpeg -i video.mp4 -f rawvideo -pix_fmt nv12 - | python detect.py ssd.tflite 1920 1080
"""

import itertools
import sys

import plait

model = plait.load(sys.argv[1])
width, height = map(int, sys.argv[2:])
pixels = bytearray(width * height * 3 // 2)
frame = plait.Frame(pixels, "nv12", size=(width, height))
camera = plait.FrameInput(model, fit="letterbox", normalize="signed")

with open(0, "rb") as video:
    for number in itertools.count():
        if video.readinto(pixels) < len(pixels):
            break
        fit = camera.bind(frame)
        boxes, classes, scores, _ = model.run(camera)
        found = scores >= 0.5
        in_frame = fit.to_frame(boxes[found][:, [1, 0, 3, 2]], "fractions")  # SSD has y before x
        for label, score, box in zip(classes[found], scores[found], in_frame, strict=True):
            edges = " ".join(f"{edge:.0f}" for edge in box)
            print(f"frame {number}: class {label:.0f}, score {score:.2f}, at {edges}")
