"""Tells what a failed call to S3 means for a run: wait, fail one file, or stop."""

from typing import Literal

from ocrmill.ocr import EngineUnavailable, OcrmillError

Purpose = Literal["list", "fetch", "read", "write", "delete"]  # An input is fetched, and a run's own object is read.

_PASSING_STATUSES = (408, 429, 500, 502, 503, 504, 509)
# Throttling has many codes, and some come with status 400 or 403.
_PASSING_CODES = (
    "BadDigest BandwidthLimitExceeded EC2ThrottledException IncompleteBody LimitExceededException "
    "PriorRequestNotComplete ProvisionedThroughputExceededException RequestLimitExceeded RequestThrottled "
    "RequestThrottledException RequestTimeout RequestTimeoutException SlowDown ThrottledException Throttling "
    "ThrottlingException TooManyRequestsException TransactionInProgressException XAmzContentSHA256Mismatch"
).split()
_WRONG_KEY = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken")
_REMEDIES = {
    "NoSuchBucket": "There is no such bucket. Check its name, and AWS_ENDPOINT_URL.",
    "AccessDenied": "Check the bucket's name, and the rights of the key in AWS_ACCESS_KEY_ID.",
}


def explained(error: Exception, purpose: Purpose, lead: str) -> OcrmillError:
    from botocore import exceptions as boto

    if isinstance(error, boto.NoCredentialsError | boto.PartialCredentialsError):
        return bad_settings(f"{lead}: no key was found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
    has_expired = isinstance(error, RuntimeError) and "expired" in str(error)  # botocore has no type for this.
    if has_expired or isinstance(error, boto.CredentialRetrievalError | boto.TokenRetrievalError | boto.SSOError):
        return bad_settings(f"{lead}: the key has expired, or cannot be renewed. Sign in again, and repeat the run.")
    if isinstance(error, boto.ParamValidationError):
        return bad_settings(f"{lead}: that is no name of a bucket. Write it as s3://bucket/prefix.")
    if not isinstance(error, boto.ClientError):
        cause = type(error).__name__
        return EngineUnavailable.because(f"{lead} ({cause}). Check AWS_ENDPOINT_URL, and that the server runs.")
    code, status = error.response["Error"].get("Code"), error.response["ResponseMetadata"].get("HTTPStatusCode")
    if status in _PASSING_STATUSES or code in _PASSING_CODES or str(code).endswith(".ThrottlingException"):
        return EngineUnavailable.because(f"{lead}: it keeps answering {code}. Run the command again later.")
    if code in _WRONG_KEY:
        return bad_settings(f"{lead}: the key is refused ({code}). Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
    if purpose == "fetch" and code != "NoSuchBucket":
        return OcrmillError(
            "not_found",
            f"The object cannot be fetched ({code}). Check its storage class, its encryption and the key's rights.",
        )
    if purpose == "delete" and code != "NoSuchBucket":
        return OcrmillError("unwritable", f"{lead} ({code}), though it is out of date. Delete it, or allow that.")
    if code == "EntityTooLarge":
        return OcrmillError("unwritable", f"{lead}: it is too large for one object. Split the input.")
    return bad_settings(f"{lead} ({code}). {_REMEDIES.get(code, 'Check AWS_ENDPOINT_URL and AWS_REGION.')}")


def bad_settings(message: str) -> OcrmillError:
    return OcrmillError("bad_settings", message)
