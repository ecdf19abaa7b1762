"""Tries the cloud with a request that holds nothing of the site."""

from gateway.assistant.cloud.client import complete, host_of, request_body
from gateway.assistant.cloud.failures import CloudError
from gateway.config import Config
from gateway.text import Phrase, phrase

_SECONDS = 10.0


def check_cloud(config: Config) -> tuple[bool, Phrase]:
    if (cloud := config.cloud) is None:
        return True, phrase("cloud.off")
    body = request_body(cloud, [{"role": "user", "content": "ping"}], [])
    if "max_tokens" in body:
        body["max_tokens"] = 16
    seconds = min(_SECONDS, cloud.deadline)
    try:
        complete(cloud, body, seconds)
    except CloudError as error:
        return False, phrase(error.phrase.key, **error.phrase.values | {"seconds": seconds})
    return True, phrase("cloud.works", model=cloud.model, host=host_of(cloud))
