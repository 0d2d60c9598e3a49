import ScrubJay
