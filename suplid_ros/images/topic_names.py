"""The topics that go with a camera: those that image_transport derives, and tf's."""

TF, TF_STATIC = "/tf", "/tf_static"


def raw_topic(image: str) -> str:
    return image.removesuffix("/compressed")


def compressed_topic(image: str) -> str:
    return f"{raw_topic(image)}/compressed"


def camera_info_topic(image: str) -> str:
    namespace, slash, _ = raw_topic(image).rpartition("/")
    return f"{namespace}{slash}camera_info"
