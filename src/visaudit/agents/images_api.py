"""Image generation through OpenAI's images API."""

import base64
import re
from dataclasses import dataclass

from PIL import Image

from visaudit.agents.connection import Connection, RejectedError
from visaudit.data.images import decode_image

DEFAULT_IMAGE_MODEL = "gpt-image-2.6-flare"
_MODERATED = re.compile(r"moderation|safety|content.policy", re.IGNORECASE)


@dataclass(frozen=True)
class HostedGenerator:
    model: str
    connection: Connection

    def __call__(self, prompt: str, seed: int) -> Image.Image | None:
        """None if the prompt is turned down. The API takes no seed."""
        try:
            with self.connection.client("openai", f"openai:{self.model}") as client:
                reply = client.images.generate(model=self.model, prompt=prompt, size="1024x1024", quality="low")
                data = base64.b64decode(reply.data[0].b64_json)
        except RejectedError as error:
            if _MODERATED.search(str(error)):
                return None
            raise
        return decode_image(data, f"from openai:{self.model}")
