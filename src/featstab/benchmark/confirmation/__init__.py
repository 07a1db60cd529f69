"""Would new patients confirm the genes of a list, in the same direction and with p below 0.05?"""
