// Versions such as `20.6.0`, and the ranges of them that agents need.
#pragma once

/// Returns the digits and dots at the start of a text, or null if there are none. The text may be null.
const char *version_at(const char *text);
/// Returns a number below, at or above zero, as `version` is older than, the same as or newer than `other`.
int compare_versions(const char *version, const char *other);
/// Returns the next version that a range accepts, if it does not accept `version`. Otherwise returns null.
///
/// A range is as npm writes it: `^18.19.0 || >=20.6.0`. One that is written in any other way accepts every version.
const char *unmet_floor(const char *version, const char *range);
