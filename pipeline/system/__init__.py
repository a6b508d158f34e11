"""Export an experiment's system, or translate with anyone's `moses.ini`."""
