"""The manual's OpenMM example, around a small box of water. Its first attempt waits for the signal after 50 steps."""
import os
import signal
import time

import openmm
from openmm import app

field = app.ForceField("tip3p.xml")
box = app.Modeller(app.Topology(), [])
box.addSolvent(field, boxSize=openmm.Vec3(1, 1, 1))
simulation = app.Simulation(box.topology, field.createSystem(box.topology), openmm.LangevinMiddleIntegrator(300, 1, 0.001))
simulation.context.setPositions(box.positions)
simulation.minimizeEnergy(maxIterations=10)

asked = []
signal.signal(signal.SIGTERM, lambda *_: asked.append(True))
if os.path.exists("state.chk"):
    simulation.loadCheckpoint("state.chk")
print("from step", simulation.currentStep)
while simulation.currentStep < 100 and not asked:
    simulation.step(50)
    if os.environ["DROVER_ATTEMPT"] == "1":
        print("ready")
        while not asked:
            time.sleep(0.05)
simulation.saveCheckpoint("state.chk")
print("to step", simulation.currentStep)
