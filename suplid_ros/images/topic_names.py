"""image_transport's rules for a camera's topics."""


def raw_topic(image: str) -> str:
    return image.removesuffix("/compressed")


def compressed_topic(image: str) -> str:
    return f"{raw_topic(image)}/compressed"


def camera_info_topic(image: str) -> str:
    namespace, slash, _ = raw_topic(image).rpartition("/")
    return f"{namespace}{slash}camera_info"
