"""The tests of the invoices. None of them leaves the folder."""

import unittest

from payments import invoices


class Invoices(unittest.TestCase):
    def test_an_invoice_is_found_by_its_name(self) -> None:
        self.assertEqual(invoices.locate("A-1.pdf"), invoices.FOLDER / "A-1.pdf")
