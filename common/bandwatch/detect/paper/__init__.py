"""The four methods of Molina-Tenorio, Prieto-Guerrero, Aguilar-Gonzalez and Ruiz-Boque, Sensors 19(21):4715, 2019."""
