<?php
function numbers() {
  for ($i = 0; $i < 2500000; $i++) yield $i;
}
function doubled($source) {
  foreach ($source as $x) yield $x * 2;
}
function work() {
  $total = 0;
  foreach (doubled(numbers()) as $x) $total += $x;
  return $total;
}
echo work();
