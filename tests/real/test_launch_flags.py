"""Each family's launch flags, through the real vLLM's parser. No model is loaded."""

import json
import os
import subprocess
from typing import get_args

import pytest

from ocrmill.app.settings import FamilyName
from ocrmill.ocr.engines.vllm.command_line import ENVIRONMENT, serve_arguments
from ocrmill.ocr.engines.vllm.machine import Gpu
from ocrmill.ocr.families.choice import FamilyChoice

pytestmark = pytest.mark.real

CARDS = [None, Gpu("T4", 15, 14.5, 580, 7.5), Gpu("H100", 80, 79, 580, 9.0)]
PARSE = """
import json, sys
from vllm.entrypoints.launchers.cli_args import make_arg_parser, validate_parsed_serve_args
from vllm.utils.argparse_utils import FlexibleArgumentParser
from vllm.v1.worker.gpu.sample.logits_processor.loader import build_custom_logits_processors_params_validator

parser, refused = make_arg_parser(FlexibleArgumentParser()), []
for arguments in json.load(sys.stdin):
    try:
        validate_parsed_serve_args(parsed := parser.parse_args(arguments))
        build_custom_logits_processors_params_validator(parsed.logits_processors)  # as the runner for GPUs does
    except (Exception, SystemExit):
        refused.append(arguments)
print(json.dumps(refused))
"""


def test_vllm_accepts_every_familys_flags_on_every_card_and_no_wrong_ones(needs):
    families = [FamilyChoice(name).family_of() for name in get_args(FamilyName)]
    ours = [serve_arguments("a/model", family, card)[1:] for family in families for card in CARDS]
    processor = "vllm.model_executor.models.deepseek_ocr:NGramPerReqLogitsProcessor"
    wrong = [["a/model", "--no-such-flag"], ["a/model", "--dtype", "x"], ["a/model", "--logits-processors", processor]]
    command, env = [needs.variable("TEST_VLLM_PYTHON"), "-c", PARSE], os.environ | ENVIRONMENT
    said = subprocess.check_output(command, input=json.dumps(ours + wrong), text=True, env=env)
    assert json.loads(said.splitlines()[-1]) == wrong
