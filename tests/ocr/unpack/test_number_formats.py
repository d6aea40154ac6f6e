import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrmill.ocr.unpack.number_formats import format_number, format_text

ACCOUNTING = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'


@pytest.mark.parametrize(
    "value, code, shown",
    [
        ("0.15", "0%", "15%"),
        ("0.155", "0%", "15.5%"),
        ("1234", "00000", "01234"),
        ("1.1", "0.00", "1.10"),
        ("0.5", "#.##", "0.5"),
        ("0", "#,###", "0"),
        ("-1234.5", '"$"#,##0.00', "-$1,234.50"),
        ("1234.5", "#,##0.00\\ [$€-407]", "1,234.50 €"),
        ("-75", ACCOUNTING, "$(75.00)"),
        ("0", ACCOUNTING, "$-"),
        ("0", "0.00", "0.00"),
        ("1.5", "# ??/??", "1.5"),
        ("-5", "0.00;[Red]0.00", "-5.00"),
        ("-5", "0.00;[Red]\\-0.00", "-5.00"),
        ("-5", '0" Dr";0" Cr"', "5 Cr"),
        ("2500000", "#,##0,", "2,500"),
        ("2512000", '0.0,,"M"', "2.512M"),
        ("-5", '[>=1000]0,"K";0" units"', "-5 units"),
        ("2125550123", "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "(212) 555-0123"),
        ("12345678", "000\\-00\\-0000", "012-34-5678"),
        ("15", '0"%"', "15%"),
        ("12", 'General" kg"', "12 kg"),
        ("12", "0.\\-", "12.-"),
        ("12", "0 Fr.", "12 Fr."),
        ("1.3", '# ?/16" in"', "1.3 in"),
        ("12345", "0.00E+00", "12345"),
        ("1", '"Yes";;"No"', "Yes"),
        ("150", '[>100]"High";"Low"', "High (150)"),
        ("7", ";;;", "7"),
        ("30000000", "dd/mm/yyyy", "30000000"),
        ("3", '0 "dd"', "3 dd"),
        ("7.5", "@", "7.5"),
    ],
)
def test_a_number_is_shown_in_its_format_with_all_its_digits_and_its_sign(value, code, shown):
    assert format_number(Decimal(value), code) == shown


def test_only_a_format_for_text_changes_a_text():
    assert [format_text("7a", code) for code in ('"No. "@', "0.00", ACCOUNTING, ";;;")] == ["No. 7a", "7a", "7a", "7a"]


@given(st.integers(2, 10**12), st.integers(-9, 0), st.text('#?.,%;"\\_*[]$-/E+@<= ', max_size=12))
def test_no_format_loses_a_digit(digits, exponent, code):
    value = Decimal(digits).scaleb(exponent)
    assert value == 1 or str(digits).strip("0") in re.sub("[^0-9]", "", format_number(value, code))
