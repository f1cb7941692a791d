import argparse
import sys

import openmm
from openmm import app

import pace

parser = argparse.ArgumentParser()
parser.add_argument("--temperature", type=float, default=300)
parser.add_argument("--paced", action="store_true")
args = parser.parse_args()
STEPS = 100

field = app.ForceField("tip3p.xml")
box = app.Modeller(app.Topology(), [])
box.addSolvent(field, boxSize=openmm.Vec3(1, 1, 1))
integrator = openmm.LangevinMiddleIntegrator(args.temperature, 1, 0.001)
simulation = app.Simulation(box.topology, field.createSystem(box.topology), integrator)
simulation.context.setPositions(box.positions)
simulation.minimizeEnergy(maxIterations=10)
simulation.reporters.append(app.StateDataReporter(sys.stdout, 5, step=True, temperature=True, speed=True, progress=True, totalSteps=STEPS))
for step in range(1, STEPS + 1):
    simulation.step(1)
    if args.paced:
        pace.reached(step, STEPS)
simulation.saveState("final.xml")
print("simulated at", args.temperature)
