"""What a zone knows together makes each of its nodes sharper.

The center samples each zone's evidence. A process of its own labels the sample, trains a candidate on the earlier
rounds and gates it on the later ones. The library keeps what was promoted.
"""
