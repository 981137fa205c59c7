"""The topics that go with a camera: those that image_transport derives, and tf's."""

TF, TF_STATIC = "/tf", "/tf_static"
TRANSPORTS = ("raw", "compressed", "foxglove", "ffmpeg")  # The best first.


def raw_topic(image: str) -> str:
    base, _, last = image.rpartition("/")
    return base if base and last in TRANSPORTS[1:] else image


def transport_topic(image: str, transport: str) -> str:
    return raw_topic(image) if transport == "raw" else f"{raw_topic(image)}/{transport}"


def camera_info_topic(image: str) -> str:
    namespace, slash, _ = raw_topic(image).rpartition("/")
    return f"{namespace}{slash}camera_info"
