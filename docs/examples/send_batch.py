"""Answers ring2's request files from an OpenAI-compatible chat endpoint. It needs `pip install openai`.

    OPENAI_API_KEY=... python send_batch.py replies.jsonl run/pending/*.jsonl --base-url URL

Each reply is appended as it comes, and a request that the output already answers is not sent again,
so the script can be stopped and started. It makes no retries of its own: ring2 counts those.
"""

import argparse
import json
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai

# A wrong key, model or address. Written down, each would be a failure that scores zero.
OUR_MISTAKES = (401, 403, 404)


def send(client, request):
    """One line of a batch's output. An error's text can hold the key, so it is left out."""
    line = {"custom_id": request["custom_id"], "response": None, "error": None}
    try:
        text = client.post("/chat/completions", body=request["body"], cast_to=str)
        line["response"] = {"status_code": 200, "body": json.loads(text)}
    except openai.APIStatusError as error:
        line["response"] = {"status_code": error.status_code, "body": None}
    except openai.APIConnectionError:
        line["error"] = {"code": "network_error"}
    except json.JSONDecodeError:
        line["response"] = {"status_code": 200, "body": None}
    return line


def already_sent(output):
    """The ids in the output. A last line that a kill cut short is dropped."""
    with output.open("a+b") as file:
        file.seek(0)
        whole = file.read().rpartition(b"\n")[0]
        sent = {json.loads(line)["custom_id"] for line in whole.splitlines()}
        file.truncate(len(whole) + bool(whole))
    return sent


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output", type=Path)
    parser.add_argument("requests", type=Path, nargs="+")
    parser.add_argument("--base-url", help="default: OPENAI_BASE_URL, or else OpenAI's")
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--timeout", type=float, default=1800, help="seconds for one reply")
    options = parser.parse_args()
    if not os.environ.get("OPENAI_API_KEY"):
        sys.exit("Set OPENAI_API_KEY. For a local server that asks for none, any text will do.")
    if options.output.resolve().parent.name == "pending":
        sys.exit("The output file comes first, and belongs outside the recording.")

    client = openai.OpenAI(base_url=options.base_url, timeout=options.timeout, max_retries=0)
    sent = already_sent(options.output)
    requests = (json.loads(line) for path in options.requests for line in path.read_bytes().splitlines())
    writing = threading.Lock()

    def answer(request):
        line = send(client, request)
        if line["response"] and (status := line["response"]["status_code"]) in OUR_MISTAKES:
            sys.exit(f"The server answered {status}. Check the key, the model and the address.")
        with writing, options.output.open("a", encoding="utf-8") as file:
            file.write(json.dumps(line) + "\n")

    # On an error or Ctrl-C, requests that have not begun are dropped, and those under way are still saved.
    with ThreadPoolExecutor(options.workers) as workers:
        done = list(workers.map(answer, (each for each in requests if each["custom_id"] not in sent)))
    print(f"Sent {len(done)} requests.")


if __name__ == "__main__":
    main()
